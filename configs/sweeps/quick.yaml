# A first look at a new model or corpus: 12 cells of four learners, on the start of dev.
dev_segments: 300
learners:
  sgd:
    learning_rate: [0.1, 0.4, 0.8]
    clip_norm: 1
  adagrad:
    learning_rate: [0.001, 0.003, 0.01]
  pa1:
    aggressiveness: [0.00003, 0.0003, 0.003]
  memory:
    learning_rate: [0, 0.003, 0.01]
