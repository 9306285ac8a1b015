// Preloaded while a fixture is made, so that its certificate names no real machine.
const os = require('node:os');

os.hostname = () => 'master.example';
os.networkInterfaces = () => ({});
