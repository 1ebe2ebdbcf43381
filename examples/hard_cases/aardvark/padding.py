import numpy as np


def pad_image(image, width, mode="zero", value=0):
    amounts = ((width, width), (width, width), (0, 0))
    if mode == "zero":
        return np.pad(image, amounts)
    if mode == "constant":
        return np.pad(image, amounts, constant_values=value)
    return np.pad(image, amounts, mode=mode)
