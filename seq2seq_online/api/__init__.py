"""What a program calls to build, train, load, evaluate and export a model.

`seq2seq_online` offers these functions under its own name. Each checks its arguments first, and
only then imports what needs TensorFlow.
"""
