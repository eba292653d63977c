# For tests and for trying the commands: trains in seconds, and 100 pairs are enough.
model:
  architecture: attention
  embedding: 32
  encoder: 32
  decoder: 48
  alignment: 32
  maxout: 32
  tied_embeddings: true
  conditional: true
  mean_start: true
  layer_norm: true
vocabulary:
  size: 600
training:
  passes: 20
  batch_size: 16
  buckets: 3
  learning_rate: 0.01
  warmup: 0.05
  decay: 0.5
  dropout: 0.05
  dev_segments: 50
  xla: false # compiling would take longer than training
