import { resolve } from 'node:path';
import { newHolder } from '../../backend/lock/holder.ts';
import { diagnosticsOf } from '../../diagnostics/diagnostic.ts';
import { gitStatus } from '../../files/git-status.ts';
import { type Difference, differencesBetween } from '../../history/differences.ts';
import { putDocument } from '../../history/documents.ts';
import { type Entry, HistoryLog } from '../../history/log.ts';
import { roundDifferences } from '../../history/round.ts';
import { encodeIndexes, type SearchIndex } from '../../history/search-index.ts';
import { modulesOf } from '../../history/versions-in-use.ts';
import { LIMITS } from '../../limits.ts';
import type { AskedRun, BegunRound, LocalHistory, RunLog } from '../../local/history.ts';
import { userName } from '../../local/local-run.ts';
import { countPlan } from '../../plan/model/plan.ts';
import type { ApplyResult, Emit, RoundSummary } from '../../run/events.ts';
import type { State } from '../../state/model.ts';
import type { Project } from '../project.ts';
import { recordName } from '../run-recorder.ts';
import { keepApply, revertTo } from './applies.ts';
import { HistoryFolder, RUNS } from './folder.ts';
import { causeOf, type KeptRun, keptRuns, runView } from './runs.ts';
import { compareWithLast, entryOf, IN_USE, type InUse, indexOf, newId } from './versions.ts';

interface Started {
  readonly log: HistoryLog;
  readonly earlier: readonly KeptRun[];
  readonly index: SearchIndex;
  run: KeptRun;
  state: State;
}

/** Waits for all even when one fails, since the lock is released next. */
async function allWritten(writes: readonly (Promise<void> | false)[]): Promise<void> {
  const results = await Promise.allSettled(writes.filter((write) => write !== false));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

/** Writes one run into its folder's history. All its rounds make one version, since each version costs a whole index. */
class FolderRunLog implements RunLog {
  private readonly project: Project;
  private readonly folder: HistoryFolder;
  private readonly asked: AskedRun;
  private readonly emit: Emit;
  private readonly id = newId();
  private readonly createdAt = new Date().toISOString();
  private differences: Difference[] = [];
  private started: Started | undefined;
  private begun: BegunRound | undefined;
  private gaveUp = false;

  constructor(project: Project, folder: HistoryFolder, asked: AskedRun, emit: Emit) {
    this.project = project;
    this.folder = folder;
    this.asked = asked;
    this.emit = emit;
  }

  beginRound(begun: BegunRound): Promise<void> {
    return this.attempt(async () => {
      const { project, folder, id } = this;
      const { plan, configuration, round } = (this.begun = begun);
      const started = this.started ?? (await this.start(begun.before));
      const { rounds, requestedBy: approvedBy, mode } = started.run;
      const isFirst = rounds.length === 0;
      const providers = plan.providers.map(({ source, version }) => ({ source, version }));
      const record = resolve(project.directory, recordName(project.environment, project.workspaceName));
      const batch = plan.batch && { number: plan.batch.number, of: plan.batch.of };
      await allWritten([
        isFirst && keepApply(folder, id, begun),
        isFirst &&
          plan.options.mode === 'normal' &&
          putDocument(folder, IN_USE, { providers, modules: [...modulesOf(configuration)] } satisfies InUse),
        !plan.rollout && folder.keepRecord(id, record),
        this.update(started, {
          mode: isFirst ? plan.options.mode : mode,
          rounds: [...rounds, { round: rounds.length + 1, planned: countPlan(plan), batch, approvedBy }],
          running: { holder: newHolder(this.asked.operation, folder.name), round: round.id },
        }),
      ]);
    });
  }

  endRound(after: State, summary: RoundSummary | undefined): Promise<void> {
    return this.attempt(async () => {
      const [{ plan, before, round }, started] = [this.begun!, this.started!];
      const isFirstTry = !round.resumed;
      this.differences = this.differences.concat(roundDifferences({ plan, before, after, isFirstTry, summary }));
      const { rounds } = started.run;
      const diagnostics = summary?.diagnostics.filter(({ severity }) => severity === 'error') ?? [];
      started.state = after;
      started.run = {
        ...started.run,
        rounds: rounds.with(-1, { ...rounds.at(-1)!, applied: summary?.counts }),
        diagnostics: diagnostics.slice(0, 1).map((one) => ({ ...one, place: undefined })),
      };
    });
  }

  edit(before: State, after: State): Promise<void> {
    return this.attempt(async () => {
      (await this.start(before)).state = after;
      this.differences = differencesBetween(before, after, true);
    });
  }

  close(status: ApplyResult['status']): Promise<void> {
    return this.attempt(async () => {
      const { started, project, folder } = this;
      if (!started) return;
      const { log, state, run, earlier } = started;
      const keepVersion = async (): Promise<void> => {
        const index = await indexOf(project, folder, state, started.index);
        if (index !== started.index) await this.keep(log, entryOf(state, causeOf(run), this.differences), index);
        await folder.removeAllBut('versions', log.versions.slice(-LIMITS.localRuns));
      };
      const closedAt = new Date().toISOString();
      const ids = [run, ...earlier].map(({ id }) => id);
      await allWritten([
        keepVersion(),
        this.update(started, { status: status === 'declined' ? 'discarded' : status, closedAt, running: undefined }),
        folder.removeAllBut('applies', ids),
        folder.removeAllBut('records', ids),
      ]);
    });
  }

  /** First records what has changed since the last run, which would otherwise count as this one's doing. */
  private async start(state: State): Promise<Started> {
    const { project, folder, id, createdAt } = this;
    const { operation, message, revertOf } = this.asked;
    await folder.followEncryption();
    const [log, runs] = await Promise.all([HistoryLog.open(folder), keptRuns(folder)]);
    const [git, { index, entry }] = await Promise.all([
      revertOf ? runs.find((run) => run.id === revertOf)?.git : gitStatus(project.directory, project.environment),
      compareWithLast(project, folder, { log, last: runs[0], state }),
    ]);
    if (entry) await this.keep(log, entry, index);
    const run: KeptRun = {
      ...{ id, workspace: project.workspaceName, operation, mode: 'normal', status: 'applying', createdAt },
      ...{ requestedBy: userName(), message, git, revertOf, execution: '', rounds: [], diagnostics: [] },
    };
    const earlier = runs.slice(0, LIMITS.localRuns - 1).map(runView);
    return (this.started = { log, earlier, index, run, state });
  }

  private update(started: Started, fields: Partial<KeptRun>): Promise<void> {
    started.run = { ...started.run, ...fields };
    return putDocument(this.folder, RUNS, { runs: [started.run, ...started.earlier] });
  }

  private async keep(log: HistoryLog, entry: Entry, index: SearchIndex): Promise<void> {
    await allWritten([this.folder.put(`versions/${entry.version}`, encodeIndexes([index])), log.putEntry(entry)]);
    log.append(entry);
    await log.save();
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    if (this.gaveUp) return;
    await work().catch((thrown: unknown) => {
      this.gaveUp = true;
      const why = diagnosticsOf(thrown)[0]!.summary;
      const message = `"stepform history" won't know of this run: ${why}. To start the history afresh, delete ${this.folder.name}.`;
      this.emit({ type: 'notice', message });
    });
  }
}

export async function folderHistory(project: Project): Promise<LocalHistory> {
  const folder = await HistoryFolder.of(project);
  return {
    open: (asked, emit) => new FolderRunLog(project, folder, asked, emit),
    revertTo: (run, given) => revertTo(project, folder, run, given),
  };
}
