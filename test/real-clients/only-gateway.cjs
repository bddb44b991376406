// Loaded before a bot: ends it if it tries to connect to anything but its base URL.
const { Socket } = require('node:net');

const allowed = new URL(process.env.OPENAI_BASE_URL).host;
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (`${host}:${port}` !== allowed) {
    console.error(`The bot tried to reach ${host}:${port}.`);
    process.exit(70);
  }
  return connect.apply(this, args);
};
