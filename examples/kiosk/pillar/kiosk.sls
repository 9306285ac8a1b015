timezone: Europe/Amsterdam

# Passphrases by network name. Leave this out for a wired device.
wifi:
  shop-floor: change-this-passphrase

kiosk:
  url: https://example.org/board?screen={{ grains['id'] }}
  hours: {open: 7, close: 22}
