"""The command line, the HTTP application and its pages."""
