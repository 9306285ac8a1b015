kiosk:
  url: https://museum.example/{{ grains['id'] }}
  rotate: 90
