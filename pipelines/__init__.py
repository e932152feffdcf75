"""The application: the command line, the stages of a study, and report files."""
