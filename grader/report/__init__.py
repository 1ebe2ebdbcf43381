"""Views of a result: terminal, HTML, annotated notebook, JSON, Markdown, JUnit and CI."""
