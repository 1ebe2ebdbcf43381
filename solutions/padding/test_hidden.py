import pytest

from .test_public import no_frames, plain_frames, reflections, repeated_edges


@pytest.mark.points(4)
@pytest.mark.hint("Try a tall image with several channels, and a `value` that is a fraction.")
def test_plain(student):
    """Pads any image with zeros or a constant"""
    student.pad_image.agrees(on=plain_frames, cases=8)


@pytest.mark.points(2)
@pytest.mark.hint("Look at the corners, and try a frame that is wider than the image.")
def test_edge(student):
    """Repeats the edge of any image"""
    student.pad_image.agrees(on=repeated_edges, cases=8)


@pytest.mark.points(2)
@pytest.mark.hint("Look at the corners, and try a frame almost as wide as the image.")
def test_reflect(student):
    """Reflects any image"""
    student.pad_image.agrees(on=reflections, cases=8)


@pytest.mark.points(1)
@pytest.mark.hint("In a slice, `-0` is the same as `0`. Try a width of 0 in every mode.")
def test_width_zero(student):
    """Copes with a width of 0 in every mode"""
    student.pad_image.agrees(on=no_frames, cases=8)


@pytest.mark.points(1)
def test_keeps_image(student):
    """Pads without changing the image"""
    student.pad_image.agrees(on=plain_frames, cases=8, keeps_arguments=True)
