# A job for a board that boots from U-Boot, with its root on NFS. Put in your own addresses.
device_type: juno
job_name: auxrig
priority: medium
visibility: public

timeouts:
  job:
    minutes: 90
  action:
    minutes: 10
  connection:
    minutes: 5

actions:
  - deploy:
      to: tftp
      kernel:
        url: https://builds.example.org/linux/Image
        type: image
      dtb:
        url: https://builds.example.org/linux/juno-r2.dtb
      modules:
        url: https://builds.example.org/linux/modules.tar.xz
        compression: xz
      nfsrootfs:
        url: https://builds.example.org/rootfs/debian-arm64.tar.xz
        compression: xz

  - boot:
      method: u-boot
      commands: nfs
      auto_login:
        login_prompt: "login:"
        username: root
      prompts:
        - "root@[\\w-]+:[^#]*#"

  - test:
      timeout:
        minutes: 60
      definitions:
        - name: auxrig
          from: git
          repository: https://git.example.org/auxrig.git
          path: ci/lava/auxrig.yaml
          # Through the kernel's log, so that the kernel's own messages cannot split a signal.
          lava-signal: kmsg
          parameters:
            BUNDLE: https://builds.example.org/auxrig/auxrig-arm64.tar.gz
            ARGS: --all --allow-disruptive --retries 1 --board-name juno
