components:
  schemas:

paths:
