"""Make tasks by putting bugs into code that a repository's tests execute."""
