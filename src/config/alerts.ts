import { Webhook } from 'standardwebhooks';
import { checkToken } from './access.ts';
import type { ConfigPath } from './config-path.ts';
import type { AlertSink } from './types.ts';
import { httpUrl } from './url.ts';

export function checkAlerts(sinks: AlertSink[], place: ConfigPath): void {
  for (const [index, sink] of sinks.entries()) {
    httpUrl(sink.url, place.at(index, 'url'));
    if (sink.type === 'pagerduty') checkToken(sink.routingKey, place.at(index, 'routingKey'));
    if (sink.type === 'webhook') checkSecret(sink.secret, place.at(index, 'secret'));
  }
}

function checkSecret(secret: string, place: ConfigPath): void {
  try {
    new Webhook(secret);
  } catch {
    place.addIssue('expected whsec_ and then base64; make one with: echo "whsec_$(openssl rand -base64 32)"');
  }
}
