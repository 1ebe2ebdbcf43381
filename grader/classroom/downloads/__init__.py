"""Turn a folder, a zip or an LMS download into one entry per student."""

from grader.classroom.downloads.entries import Attention, Download, Entry
from grader.classroom.downloads.reading import read_class
from grader.classroom.downloads.sources import InMemory, OnDisk, TooLarge

__all__ = ["Attention", "Download", "Entry", "InMemory", "OnDisk", "TooLarge", "read_class"]
