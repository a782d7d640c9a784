"""The sections of the document, one for each of the reader's questions."""
