"""Makes the report, in one pass over history."""

from collections.abc import Callable, Mapping
from datetime import datetime

from stretto.engine.archive.history.store import History
from stretto.engine.archive.summary.use import SkillUse
from stretto.ops.audit import decisions, findings, regressions, spending
from stretto.ops.audit.chains import Chains, outcomes
from stretto.ops.audit.figures import AuditReport, Comparison, SkillFigures, WorkflowFigures
from stretto.ops.audit.period import Periods, iso
from stretto.ops.audit.spread import percentile
from stretto.ops.audit.tally import Tally

_PROGRESS_EVERY = 10_000


def report(
    history: History,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    workflow: str | None = None,
    tenant: str | None = None,
    labels: Mapping[str, str] = {},
    group_by: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> AuditReport:
    """On the runs that ended from `since` to just before `until`. `progress` is told of runs read.

    Raises `InvalidPeriod` or `HistoryError`.
    """
    periods = Periods.of(since, until)
    recent_from, before_from = periods.recent.timestamp(), periods.before.timestamp()
    recent, before, older = Tally(group_by), Tally(group_by), Tally(group_by)
    runs = history.audited(
        since=before_from if since else None,
        until=until.timestamp() if until else None,
        workflow=workflow,
        tenant=tenant,
        labels=labels,
        with_parent_labels=bool(group_by),
    )
    for number, run in enumerate(runs, 1):
        ended = run.ended_at
        (recent if ended >= recent_from else before if ended >= before_from else older).add(run)
        if progress and number % _PROGRESS_EVERY == 0:
            progress(number)

    worse = regressions.find(before, recent)
    comparison = Comparison(
        iso(periods.before), iso(periods.recent), iso(periods.end), _runs(before), _runs(recent)
    )
    whole = recent
    if not since:
        whole.merge(before)
        whole.merge(older)
    del before, older

    count, chains, workflows = _runs(whole), Chains(whole), whole.workflows()
    succeeded = sum(runs.succeeded for runs in workflows.values())
    failed = sum(runs.failed for runs in workflows.values())
    total, unpriced = whole.total(), decisions.unpriced(whole)
    return AuditReport(
        since=iso(since) if since else None,
        until=iso(until) if until else None,
        workflow=workflow,
        tenant=tenant,
        runs=count,
        succeeded=succeeded,
        failed=failed,
        cancelled=count - succeeded - failed,
        calls=sum(use.calls for use in whole.skills.values()),
        tokens=total.tokens,
        usd=round(total.usd, 9),
        unpriced=total.unpriced,
        comparison=comparison,
        findings=[*worse, *findings.find(whole)],
        distinct_chains=len(chains.counts),
        chains=chains.commonest(),
        lengths=chains.lengths(),
        transitions=chains.transitions(),
        workflows=sorted(
            (
                WorkflowFigures(name=name, **outcomes(runs, count))
                for name, runs in workflows.items()
            ),
            key=lambda one: (-one.count, one.name),
        ),
        skills=sorted(
            (_skill(name, use, unpriced[name]) for name, use in whole.skills.items()),
            key=lambda one: (-one.calls, one.name),
        ),
        models=spending.models(whole),
        tenants=spending.tenants(whole),
        errors=decisions.errors(whole, "error"),
        refusals=decisions.errors(whole, "refusal"),
        fallbacks=decisions.fallbacks(whole),
        plan_depths=decisions.plan_depths(whole),
        branches=decisions.branches(whole),
        routing=decisions.routing(whole),
        labels=dict(labels),
        group_by=group_by,
        groups=spending.groups(whole),
    )


def _runs(tally: Tally) -> int:
    return sum(runs.count for runs in tally.chains.values())


def _skill(name: str, use: SkillUse, unpriced: int) -> SkillFigures:
    return SkillFigures(
        name=name,
        calls=use.calls,
        failures=use.failures,
        retries=use.retries,
        cache_hits=use.cache_hits,
        queue_wait_p50=percentile(use.queue_waits, 50),
        queue_wait_p95=percentile(use.queue_waits, 95),
        run_time_p50=percentile(use.run_times, 50),
        run_time_p95=percentile(use.run_times, 95),
        run_time_total=round(use.seconds, 6),
        tokens=use.tokens,
        usd=round(use.usd, 9),
        unpriced=unpriced,
    )
