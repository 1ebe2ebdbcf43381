"""What learning management systems export and import: downloads and gradebooks. A file per LMS."""
