"""Users' files and arrays, as samples."""
