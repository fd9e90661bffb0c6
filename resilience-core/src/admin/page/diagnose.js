// Turns an instance's numbers into a diagnosis: how bad it is, in a word and a sentence, and how
// near it is to its limit.

/** Worst first. Each has a shape of its own, so that none depends on colour. */
const LEVELS = {
  failing: { rank: 0, mark: "✕" },
  strained: { rank: 1, mark: "▲" },
  held: { rank: 2, mark: "■" },
  well: { rank: 3, mark: "✓" },
  idle: { rank: 3, mark: "○" },
};

const STATES = {
  closed: "Closed",
  open: "Open",
  half_open: "Half-open",
  forced_open: "Forced open",
  disabled: "Disabled",
  metrics_only: "Metrics only",
};

/** In the order of the list. `intervened` is the policy's word for that part of its traffic. */
const POLICIES = {
  circuit_breaker: { intervened: "refused", diagnose: diagnoseBreaker },
  bulkhead: { intervened: "refused", diagnose: diagnoseBulkhead },
  rate_limit: { intervened: "refused", diagnose: diagnoseRateLimit },
  timeout: { intervened: "timed out", diagnose: diagnoseTimeout },
  retry: { intervened: "saved", diagnose: diagnoseRetry },
  hedge: { intervened: "hedged", diagnose: diagnoseHedge },
  fallback: { intervened: "served", diagnose: diagnoseFallback },
};

/** A stray timeout or retry is everyday life. From this share of the calls, it is trouble. */
const NOTABLE_SHARE = 0.01;
/** Every call refills the retry budget a little, so a spent one hovers just above zero. */
const SPENT_BUDGET = 5;

const isNotable = (part, { calls }) => part > 0 && part >= calls * NOTABLE_SHARE;
const isTrouble = ({ level }) => level === "failing" || level === "strained" || level === "held";
const shareOfCalls = (part, { calls }) => `${count(part)} of ${plural(calls, "call")}`;
const calm = ({ calls }) => (calls > 0 ? { level: "well", word: "OK" } : { level: "idle", word: "Idle" });

/** Every instance with its diagnosis, worst first. The order uses no counter, so rows hold still. */
function diagnoseAll({ instances, time_ms }) {
  const fallbacks = instances.filter(({ policy }) => policy === "fallback");
  const served = new Map(fallbacks.map(({ name, last_minute }) => [name, last_minute.intervened]));
  const policies = Object.keys(POLICIES);
  return instances
    .map((instance) => ({
      ...instance,
      id: idOf(instance),
      ...POLICIES[instance.policy].diagnose(instance, { time_ms, served }),
      ...ownLimitView(instance),
    }))
    .sort(
      (a, b) =>
        LEVELS[a.level].rank - LEVELS[b.level].rank ||
        b.critical - a.critical ||
        policies.indexOf(a.policy) - policies.indexOf(b.policy),
    );
}

/** The server says when an instance holds calls back by a limit of its own, and in which words. */
function ownLimitView({ own_limit, last_minute }) {
  if (!own_limit) return null;
  const { calls, word, why } = own_limit;
  const notes = [`At most ${plural(calls, "call")} at once for now.`, last_minute.intervened > 0 && refusals(last_minute)];
  return { level: "strained", word, why, notes };
}

function diagnoseBreaker({ name, stats, settings, keys, functions, last_minute }, { time_ms, served }) {
  const { state, window_calls: calls } = stats;
  const failures = { part: stats.window_failures, limit: settings.failure_rate, word: "failed" };
  const slow = { part: stats.window_slow_calls, limit: settings.slow_call_rate, word: "slow" };
  const nearest = slow.part / slow.limit > failures.part / failures.limit ? slow : failures;
  const rate = calls > 0 ? nearest.part / calls : 0;
  const threshold = nearest.limit / 100;
  const text = calls > 0 ? `${percent(nearest.part, calls)} ${nearest.word}` : "no calls judged";
  const gauge = keys ? keysGauge(stats, keys) : { fill: rate, mark: threshold, text, limit: `opens at ${nearest.limit}%` };
  const inWindow = `${count(nearest.part)} of the last ${plural(calls, "call")} ${nearest === slow ? "were slow" : "failed"}${keys ? ", over all keys" : ""}`;
  // A window of calls never ages, so old failures alone are no trouble.
  const isInUse = last_minute.calls > 0;

  const since = `Since ${clock(time_ms - stats.since_ms)} (${duration(stats.since_ms)})${stats.reason ? `: ${stats.reason}` : ""}.`;
  const lastTrial = stats.failed_trial ? `Last trial: ${stats.failed_trial}. ` : "";
  const answered = functions.reduce((sum, path) => sum + (served.get(path) ?? 0), 0);
  const fallbacks = answered > 0 ? `Fallbacks answered ${plural(answered, "call")} in the last minute.` : "";
  const verdict = (level, next, lead) => {
    const [why, ...notes] = [lead, since, lastTrial + next, fallbacks].filter(Boolean);
    return { level, word: STATES[state], gauge, why, notes };
  };
  switch (state) {
    case "open":
      return verdict("failing", `Next trial in ${duration(stats.cooldown_left_ms)}.`, keys && `${gauge.text}.`);
    case "half_open":
      return verdict("failing", `On trial: waiting for ${plural(settings.probes, "probe")} to end.`);
    case "forced_open":
      return verdict("failing", "Refuses every call.");
    case "disabled":
      return verdict("held", "Lets every call through, and records none.");
    case "metrics_only": {
      const isPast = isInUse && calls >= settings.min_calls && rate >= threshold;
      const trouble = isPast ? `Would be open: ${inWindow}.` : givenUp(last_minute);
      return verdict(trouble ? "strained" : "held", "Records calls, but never opens.", trouble);
    }
  }

  const abandoned = givenUp(last_minute);
  if (abandoned) {
    const notes = ["Dropped calls open the breaker only when none at all is answered."];
    return { level: "strained", word: "Hanging", gauge, why: abandoned, notes };
  }

  // A key that has just recovered, or waits long for a probe, should not drop out of sight.
  if (keys && last_minute.intervened > 0) {
    return { level: "strained", word: "Closed", gauge, why: refusals(last_minute), notes: ["No key is open now."] };
  }

  const isNear = isInUse && nearest.part > 1 && rate >= threshold / 2;
  if (!isNear) return { level: calm(last_minute).level, word: "Closed", gauge };
  return {
    level: "strained",
    word: nearest === slow ? "Slow" : "Erring",
    gauge,
    why: `Still closed, but ${inWindow}.`,
    notes: [calls < settings.min_calls && `No rate is judged below ${plural(settings.min_calls, "call")}.`, fallbacks],
  };
}

/** Each key is judged alone, so a rate over all of them says nothing of the threshold. */
function keysGauge({ state, open_keys }, { tracked }) {
  const open = state === "forced_open" ? tracked : open_keys;
  return { fill: tracked > 0 ? open / tracked : 0, text: `${count(open)} of ${plural(tracked, "key")} open`, limit: "" };
}

/** A dropped call is no failure, so callers with timeouts of their own can hide a dependency that answers few. */
function givenUp(recent) {
  if (recent.dropped < 2 || recent.dropped <= recent.calls / 2) return null;
  return [`Callers gave up on ${shareOfCalls(recent.dropped, recent)}; set `, h("code", "slow_call"), " or a ", h("code", "#[timeout]"), "."];
}

function diagnoseBulkhead({ stats, keys, last_minute }) {
  const used = keys ? stats.limit - stats.available : stats.in_flight;
  const gauge = {
    fill: used / stats.limit,
    text: `${count(used)} of ${count(stats.limit)} in use`,
    limit: keys ? "fullest key" : stats.queued > 0 ? `${count(stats.queued)} queued` : "",
  };
  // Being full for a moment is a small bulkhead's everyday life, as long as nobody waits.
  if (last_minute.intervened === 0 && stats.queued === 0) return { ...calm(last_minute), gauge };
  const word = stats.available === 0 ? "Full" : "Refusing";
  return { level: "strained", word, gauge, why: refusals(last_minute) };
}

function diagnoseRateLimit({ stats, settings, keys, last_minute }) {
  const used = settings.rate - stats.available;
  const gauge = {
    fill: used / settings.rate,
    text: `${count(used)} of ${count(settings.rate)} used`,
    limit: `per ${settings.per}${keys ? ", top key" : ""}`,
  };
  if (last_minute.intervened === 0) return { ...calm(last_minute), gauge };
  const notes = [stats.waiting > 0 && `${plural(stats.waiting, "call")} waiting.`];
  return { level: "strained", word: "Refusing", gauge, why: refusals(last_minute), notes };
}

function refusals(recent) {
  return recent.intervened > 0 ? `Refused ${shareOfCalls(recent.intervened, recent)} in the last minute.` : "Calls are waiting for a place.";
}

function diagnoseTimeout({ settings, last_minute: recent }) {
  const gauge = shareGauge(recent, "timed out", `after ${settings.after}`);
  if (!isNotable(recent.intervened, recent)) return { ...calm(recent), gauge };
  const why = `${shareOfCalls(recent.intervened, recent)} ran past ${settings.after} in the last minute.`;
  return { level: "strained", word: "Timing out", gauge, why };
}

function diagnoseRetry({ stats, settings, last_minute: recent }) {
  const spent = Math.max(0, 100 - stats.budget_left);
  const gauge =
    stats.budget_left === null
      ? shareGauge(recent, "saved", plural(settings.attempts, "attempt"))
      : { fill: spent / 100, text: `${spent}% spent`, limit: `budget: ${stats.budget_left} left` };
  if (!isNotable(recent.intervened + recent.failed, recent)) return { ...calm(recent), gauge };
  const isSpent = stats.budget_left !== null && stats.budget_left <= SPENT_BUDGET;
  return {
    level: "strained",
    word: isSpent ? "No budget" : recent.failed > recent.intervened ? "Giving up" : "Retrying",
    gauge,
    why: `${shareOfCalls(recent.failed, recent)} failed in the last minute.`,
    notes: [
      recent.intervened > 0 && `Retries saved another ${count(recent.intervened)}.`,
      isSpent && "The budget is spent, so some failures are not retried.",
    ],
  };
}

function diagnoseHedge({ stats, last_minute: recent }) {
  const gauge = shareGauge(recent, "hedged", stats.after_ms === null ? "still learning" : `after ${count(stats.after_ms)} ms`);
  if (stats.budget_left !== 0 || recent.intervened === 0) return { ...calm(recent), gauge };
  return { level: "strained", word: "No budget", gauge, why: "More calls are slow than the budget can hedge." };
}

function diagnoseFallback({ stats, settings, last_minute: recent }) {
  const gauge = shareGauge(recent, "served", settings.stale === "off" ? "" : `${count(stats.stale_entries)} cached`);
  if (!isNotable(recent.intervened, recent)) return { ...calm(recent), gauge };
  const why = `Answered ${shareOfCalls(recent.intervened, recent)} in the last minute.`;
  return { level: "strained", word: "Serving", gauge, why };
}

function shareGauge({ calls, intervened }, word, limit) {
  return { fill: calls > 0 ? intervened / calls : 0, text: `${percent(intervened, calls)} ${word}`, limit };
}
