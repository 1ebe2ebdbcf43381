import numpy as np


def relu(x):
    raise NotImplementedError


def relu_grad(x):
    raise NotImplementedError


def rectified_feature_map(image, kernel):
    raise NotImplementedError
