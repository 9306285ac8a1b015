user: kiosk
url: about:blank
hours: null
