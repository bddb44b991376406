import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** Model calls take from a fraction of a second to minutes. */
const SECONDS = [0.01, 0.1, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320];

/** Every label's values come from the configuration or from a fixed list, never from a request or a reply. */
export class Metrics {
  readonly registry = new Registry();

  readonly requests = this.counter('requests_total', 'Requests, by what the client got.', ['route', 'outcome']);
  readonly requestTimes = this.histogram('request_duration_seconds', 'Time to answer a request.', ['route']);
  readonly callTimes = this.histogram('model_call_duration_seconds', 'Time of one call to a model.', [
    'model',
    'purpose',
  ]);
  readonly refusals = this.counter('errors_total', 'Requests answered with an error other than a hold.', ['code']);
  readonly holds = this.counter('holds_total', 'Requests held for a person.', ['route', 'reason']);
  readonly faults = this.counter('faults_total', 'Calls to a model that ended in a fault.', ['model', 'code']);
  readonly deliveries = this.counter('deliveries_total', 'Replies delivered.', ['model']);
  readonly severities = this.counter('severities_total', 'Delivered replies, by severity.', [
    'model',
    'route',
    'severity',
  ]);
  readonly violations = this.counter('violations_total', 'Live replies that broke the contract or refused.', ['model']);
  readonly crossChecks = this.counter(
    'cross_checks_total',
    "Replies that waited for a second model's, by how that one compared.",
    ['model', 'route', 'second'],
  );
  readonly unjudged = this.counter(
    'unjudged_replies_total',
    'Replies with no payload, delivered on a route with a contract.',
    ['route', 'kind'],
  );
  readonly badSteps = this.counter(
    'step_violations_total',
    "Steps whose arguments broke the request's schema for the tool.",
    ['model'],
  );
  readonly fences = this.counter('fenced_replies_total', 'Delivered replies that came in a fence.', ['model']);
  readonly tokens = this.counter('tokens_total', 'Tokens, as providers report them.', [
    'model',
    'purpose',
    'direction',
  ]);
  readonly cost = this.counter('cost_total', "Spend, in the currency of the model's price.", ['model', 'purpose']);
  readonly clientRequests = this.counter('client_requests_total', "Each client's requests, by what it got.", [
    'client',
    'outcome',
  ]);
  readonly clientCost = this.counter('client_cost_total', "Each client's spend.", ['client']);
  readonly runs = this.counter('canary_runs_total', 'Canary runs that this process applied.', [
    'model',
    'trigger',
    'verdict',
  ]);

  readonly storeUp = this.gauge('store_up', '1 while the store answers.', []);
  readonly inFlight = this.gauge('requests_in_flight', 'Requests under way.', []);
  readonly memory = this.gauge('resident_memory_bytes', "The process's resident memory.", []);
  readonly unsentAlerts = this.gauge('unsent_alerts', 'Alerts that wait for a receiver.', []);
  readonly queueOpen = this.gauge('queue_open_items', 'Open items in the manual queue.', []);
  readonly queueFill = this.gauge(
    'queue_fill_ratio',
    "Share of the queue's cap that is used, by items or by bytes.",
    [],
  );
  readonly modelStatus = this.gauge('model_status', "1 for the model's status, 0 for the others.", ['model', 'status']);
  readonly suspended = this.gauge('model_suspended', '1 while the model is suspended from the route.', [
    'model',
    'route',
  ]);
  readonly weight = this.gauge('model_weight', 'Routing weight.', ['model']);
  readonly strikes = this.gauge('model_strikes', 'Strikes in a row.', ['model']);
  readonly overdue = this.gauge('canary_overdue', '1 while a scheduled run has not reached a verdict.', ['model']);
  readonly eligible = this.gauge('route_eligible_models', 'Models that could take a request now.', ['route']);
  readonly budget = this.gauge('client_budget', 'What a client may spend in a period.', ['client']);
  readonly budgetSpent = this.gauge('client_budget_spent', 'What it has spent in this period.', ['client']);

  private histogram<L extends string>(name: string, help: string, labelNames: L[]): Histogram<L> {
    return new Histogram({
      name: `canarygate_${name}`,
      help,
      labelNames,
      buckets: SECONDS,
      registers: [this.registry],
    });
  }

  private counter<L extends string>(name: string, help: string, labelNames: L[]): Counter<L> {
    return new Counter({ name: `canarygate_${name}`, help, labelNames, registers: [this.registry] });
  }

  private gauge<L extends string>(name: string, help: string, labelNames: L[]): Gauge<L> {
    return new Gauge({ name: `canarygate_${name}`, help, labelNames, registers: [this.registry] });
  }
}
