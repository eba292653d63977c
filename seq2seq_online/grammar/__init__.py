"""What a string is made of, besides words. The graph and the checks share it. No TensorFlow."""
