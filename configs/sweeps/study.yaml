# The coarse grid of docs/research.md: 16 cells over every learner, for the `attention_small` recipe.
dev_segments: 500
learners:
  sgd:
    learning_rate: [0.2, 0.4, 0.8]
    clip_norm: 1
  adagrad:
    learning_rate: 0.003
    iterations: [1, 3]
  pa:
    margin: [0, 1] # with 0, a rule aims only for a tie
    iterations: [1, 3]
  pa1:
    margin: 1
    aggressiveness: [0.00003, 0.0003]
  pa2:
    margin: 1
    aggressiveness: 0.00001
  pas:
    margin: 1
    learning_rate: [0.0001, 0.001]
    iterations: 3
  memory:
    learning_rate: [0, 0.004]
