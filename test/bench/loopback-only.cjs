// Portkey has no option for its address, and would listen on every interface. This is loaded before it.
const { Server } = require('node:net');

const { listen } = Server.prototype;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== 'number') throw new Error('Only a port can be bound to loopback, so this server may not listen.');
  return listen.call(this, port, '127.0.0.1', ...rest.filter((argument) => typeof argument === 'function'));
};
