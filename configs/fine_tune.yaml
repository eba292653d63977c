# Goes on training a pretrained model, T5 or OPUS-MT, on a translation memory. The model brings its
# own shape and vocabulary. One pass over some tens of thousands of segments suits a laptop's CPU.
training:
  passes: 1
  batch_size: 64
  batch_tokens: 800
  max_tokens: 128
  buckets: 24
  optimizer: adam
  relative_steps: true
  learning_rate: 0.001  # a share of each weight's size, so that it suits any model
  warmup: 0.03
  decay: 0.8
  freeze_embeddings: true
  dev_segments: 200
  dev_steps: 500
  xla: false  # no faster on a CPU, and it would compile each bucket
spans:
  synthetic: 0
