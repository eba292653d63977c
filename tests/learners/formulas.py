"""The learners in NumPy, written from their papers."""

import numpy as np


def sgd(gradient, memory, rate):
    return -rate * gradient, memory


def adagrad(gradient, squares, rate):
    squares = squares + gradient**2
    return -rate * gradient / (np.sqrt(squares) + 1e-6), squares


def memory(gradient, state, rate):
    squares, drift = np.broadcast_to(state, (2, *gradient.shape))
    squares = squares + gradient**2
    moved = drift - rate * gradient / (np.sqrt(squares) + 0.3)
    return 0.995 * moved - drift, (0.995 * squares, 0.995 * moved)


# (gradient, the rule's state, rate) -> the change to the weights, and the new state
FORMULAS = {"sgd": sgd, "adagrad": adagrad, "memory": memory}


def best(rounds, start, ranking_loss):
    return min(rounds, key=lambda theta: ranking_loss(theta)[0], default=start)


def fixed_point(step_size):
    def learn(start, ranking_loss, settings):
        theta, rounds = start, []
        for _ in range(settings["iterations"]):
            loss, g = ranking_loss(theta)
            if loss <= 0:
                break
            linearised = max(0, loss + g @ (start - theta))
            theta = start - step_size(linearised, g @ g, settings.get("aggressiveness")) * g
            rounds.append(theta)
        return best(rounds, start, ranking_loss)

    return learn


def subgradient(start, ranking_loss, settings):
    theta, rounds, rate, c = start, [], settings["learning_rate"], settings["aggressiveness"]
    for _ in range(settings["iterations"]):
        loss, g = ranking_loss(theta)
        theta = theta - rate * ((theta - start) + c * (loss > 0) * g)
        rounds.append(theta)
    return best(rounds, start, ranking_loss)


# (θ₀, θ -> ℓ and ∇ℓ, settings) -> θ
MARGIN_FORMULAS = {
    "pa": fixed_point(lambda loss, squared, c: loss / squared),
    "pa1": fixed_point(lambda loss, squared, c: min(c, loss / squared)),
    "pa2": fixed_point(lambda loss, squared, c: loss / (squared + 1 / (2 * c))),
    "pas": subgradient,
}
