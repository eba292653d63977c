# The grid of "Online Learning Techniques for Neural Translation Systems" (UPV, 2016): 105 cells.
# The iterations and the ends of both ranges of rates are the thesis's. The rates between them, the
# clipping and the passive-aggressive settings are ours. Good rates depend on the model: if the
# best lies on an edge, widen the grid there.
learners:
  sgd:
    learning_rate: [0.05, 0.1, 0.2, 0.4, 0.8]
    clip_norm: 1
    iterations: [1, 3, 5, 10, 20]
  adagrad:
    learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005]
    clip_norm: 1
    iterations: [1, 3, 5, 10, 20]
  pa:
    margin: [0, 1]  # 0 is the rule as printed, which aims only for a tie
    iterations: [1, 3, 5, 10, 20]
  pa1:
    margin: 0
    aggressiveness: [0.001, 0.01, 0.1]
    iterations: [1, 3, 5, 10, 20]
  pa2:
    margin: 0
    aggressiveness: [0.0001, 0.001, 0.01]
    iterations: [1, 3, 5, 10, 20]
  pas:
    margin: 0
    learning_rate: [0.001, 0.01, 0.1]
    iterations: [1, 3, 5, 10, 20]
