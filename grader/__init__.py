"""Rectify."""
