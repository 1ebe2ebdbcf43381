"""Redraws figures/edges.png. Run `python -m solutions.relu.draw_figure`."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .relu import EDGE_DETECTOR, make_picture, rectified_feature_map

ZOOM, MARGIN, TITLE_HEIGHT = 7, 10, 26


def main() -> None:
    picture = make_picture()
    after = rectified_feature_map(picture, EDGE_DETECTOR)
    before = after - rectified_feature_map(picture, -EDGE_DETECTOR)
    panels = [
        ("The picture", picture, [0, 1]),
        ("Its feature map: negative is dark, zero is grey", before, [-0.5, 0.5]),
        ("After ReLU: zero is black, and nothing is negative", after, [0, 0.5]),
    ]
    height, width = np.multiply(picture.shape, ZOOM)
    step = TITLE_HEIGHT + height + MARGIN
    sheet = Image.new("L", (width + 2 * MARGIN, len(panels) * step), "white")
    for index, (title, values, limits) in enumerate(panels):
        greys = np.interp(values, limits, [0, 255]).repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
        top = index * step
        ImageDraw.Draw(sheet).text((MARGIN, top + 4), title, font=ImageFont.load_default(16))
        sheet.paste(Image.fromarray(greys.astype(np.uint8)), (MARGIN, top + TITLE_HEIGHT))
    sheet.save(Path(__file__).parent / "figures" / "edges.png", optimize=True)


if __name__ == "__main__":
    main()
