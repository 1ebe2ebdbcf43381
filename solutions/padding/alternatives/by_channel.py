"""One channel at a time, returning lists, and the image itself for a width of 0."""

import numpy as np


def pad_image(image, width, mode="zero", value=0):
    if width == 0:
        return image
    options = {"constant_values": value} if mode == "constant" else {}
    mode = "constant" if mode == "zero" else mode
    planes = [np.pad(plane, width, mode, **options) for plane in np.moveaxis(image, 2, 0)]
    return np.dstack(planes).tolist()
