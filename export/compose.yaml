# Two servers of the stock image. docs/serving.md says how to fill their folders.
#
#   MODELS=$PWD/models docker compose -f export/compose.yaml up -d learner
#
# Serving has no passwords, and its gRPC port lets a caller load any model that it can read. So
# each server mounts its own folder alone, and has a network of its own.

x-serving: &serving
  image: tensorflow/serving:2.21.0
  restart: unless-stopped

services:
  # Learns. Batching would merge updates, so it is off.
  learner:
    <<: *serving
    networks: [learner]
    volumes:
      - ${MODELS:?set MODELS to the absolute path of the folder of exports}/manuals:/models/manuals:ro
      - .:/config:ro
    ports:
      - 127.0.0.1:8500:8500 # gRPC, for Translator.connect. Never share it.
    command:
      - --model_config_file=/config/learner.config
      - --rest_api_port=0 # off
      - --xla_cpu_compilation_enabled=true # only an --xla export needs it

  # Translates with the versions from `publish --read_only`. It starts only when it is named.
  reader:
    <<: *serving
    profiles: [reader]
    networks: [reader]
    volumes:
      - ${MODELS:?set MODELS to the absolute path of the folder of exports}/manuals-readers:/models/manuals-readers:ro
      - .:/config:ro
    ports:
      - 127.0.0.1:8511:8501 # REST: the only port that may be shared with other machines
    command:
      - --model_config_file=/config/reader.config
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      - --xla_cpu_compilation_enabled=true

networks:
  learner:
  reader:
