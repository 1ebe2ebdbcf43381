"""What to draw of each kind of figure. The HTML and terminal views share these layouts."""
