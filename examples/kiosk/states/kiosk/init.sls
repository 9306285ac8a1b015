include:
  - .browser
  - .hours
  - .boot
