auxrig_library(decode HOT
  SOURCES address_space.cpp code_reader.cpp decode.cpp events.cpp image.cpp image_store.cpp
          layout.cpp ordered_pool.cpp courier.cpp
          pmcu/decode.cpp ptt/decode.cpp ptt/entry.cpp spe/decode.cpp spe/packet.cpp spe/words.cpp
          coresight/decode.cpp coresight/emitter.cpp coresight/follower.cpp coresight/frames.cpp
          coresight/opencsd.cpp coresight/slicer.cpp coresight/sources.cpp coresight/sync.cpp
  LINKS auxrig::capture PkgConfig::libelf Threads::Threads ${OPENCSD_LIBRARY})
