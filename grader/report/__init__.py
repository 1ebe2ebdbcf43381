"""Views of a result: terminal, HTML page, notebook output and annotated notebook."""
