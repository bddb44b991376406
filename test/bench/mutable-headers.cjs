// On Node 20, Portkey fails every stream when it changes the provider's headers, which fetch makes immutable.
const { fetch } = globalThis;
globalThis.fetch = async (...args) => {
  const response = await fetch(...args);
  const isStream = response.headers.get('content-type') === 'text/event-stream';
  return isStream ? new Response(response.body, response) : response;
};
