import { userInfo } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import type { Configuration } from '../config/model.ts';
import { plannedRemoteStates } from '../config/value-input.ts';
import { resolveVariables } from '../config/variables.ts';
import { DiagnosticError, diagnosticsOf } from '../diagnostics/diagnostic.ts';
import { distinct } from '../evaluation/instance.ts';
import { withConfigurationSchemas } from '../plan/model/configuration-schemas.ts';
import type { Plan, PlanOptions } from '../plan/model/plan.ts';
import { policyDiagnostics, type PolicyResult } from '../plan/model/policy.ts';
import { makePlan } from '../plan/planner.ts';
import { type ApplyResult, type Host, pauseNotice, type RoundSummary } from '../run/events.ts';
import {
  type Ending,
  factsOf,
  type Milestone,
  needsReview,
  nextRoundOptions,
  type NextStage,
  nextStage,
} from '../run/lifecycle.ts';
import { openRound } from '../run/round/context.ts';
import { endRound } from '../run/round/end-round.ts';
import { checkProviders, roundVariables } from '../run/round/inputs.ts';
import { beginRound, resumeRound } from '../run/round/round.ts';
import type { Runtime } from '../run/runtime.ts';
import { runStep } from '../run/steps/run-step.ts';
import type { RunControl } from '../run/workspace.ts';
import type { Round } from '../state/model.ts';
import { GeneratedFiles } from './generated-files.ts';
import type { Revert, RunLog } from './history.ts';
import { runSchedule, type Schedule } from './scheduler.ts';

/** What an apply starts from. */
export type Start =
  | { readonly kind: 'options'; readonly options: PlanOptions }
  | { readonly kind: 'saved-plan' | 'unfinished'; readonly plan: Plan };

export interface LocalRunOptions {
  readonly runtime: Runtime;
  readonly workspace: string;
  readonly control: RunControl;
  readonly host: Host;
  readonly onRound: ((plan: Plan) => void) | undefined;
  readonly log?: RunLog | undefined;
  readonly revert?: Revert | undefined;
}

/** One command's plans and rounds. It holds the lock throughout, so none of its own plans goes stale. */
export class LocalRun {
  readonly runtime: Runtime;
  private readonly options: LocalRunOptions;
  private readonly files: GeneratedFiles;

  constructor(options: LocalRunOptions) {
    this.runtime = options.runtime;
    this.options = options;
    this.files = new GeneratedFiles(options.runtime);
  }

  /** A plan that won't be applied, with what the policies say of it. */
  async plan(configuration: Configuration, options: PlanOptions): Promise<Plan> {
    const made = await this.makePlan(configuration, options);
    return options.generateConfig ? made : this.checked(made, configuration, 'plan');
  }

  /** What the policies said of a saved plan when it was made counts for nothing. */
  private async checked(plan: Plan, { root }: Configuration, operation: string): Promise<Plan> {
    const { control, workspace } = this.options;
    if (!control.policies) return plan.policy ? { ...plan, policy: undefined } : plan;
    const whole = await withConfigurationSchemas(plan, root, this.runtime.providers);
    return { ...plan, policy: (await control.policies())(whole, { workspace, operation, caller: userName() }) };
  }

  /** A later round is planned with the variables of the `earlier` one. */
  private async makePlan(configuration: Configuration, options: PlanOptions, earlier?: Plan): Promise<Plan> {
    const { state, artifacts, providers, disk, emit } = this.runtime;
    const { control, workspace } = this.options;
    const { module } = configuration.root;
    // A mistake in a policy shows before the wait for a plan.
    await control.policies?.();
    const { values, warnings } = earlier
      ? { values: roundVariables(module, earlier, control.variables), warnings: [] }
      : resolveVariables(module, control.variables);
    const current = await state.read();
    await this.files.restore(current);
    const plan = await makePlan({
      configuration: { ...configuration, warnings: earlier ? [] : [...configuration.warnings, ...warnings] },
      variables: values,
      remoteStates: plannedRemoteStates(control.variables),
      state: current,
      options,
      workspace,
      round: (earlier?.round ?? 0) + 1,
      directory: disk.directory,
      cwd: disk.cwd,
      providers,
      artifacts,
      halt: control.cancel,
      progress: emit,
    });
    return this.options.revert?.check(plan, current) ?? plan;
  }

  /** Does each stage that the lifecycle names, until it closes the run. */
  async apply(configuration: Configuration, start: Start): Promise<ApplyResult> {
    const { control, host } = this.options;
    const after = (milestone: Milestone, approved = control.autoApprove): NextStage =>
      nextStage(
        {
          applies: true,
          approval: approved ? 'given' : 'required',
          plansAgain: start.kind !== 'saved-plan',
          cancelled: control.cancel.aborted,
        },
        milestone,
      );
    const checked = (made: Plan): Promise<Plan> =>
      this.checked(made, configuration, start.kind === 'unfinished' ? 'resume' : 'apply');
    const reviewed: PolicyResult[] = [];
    /** The host is shown every new plan, and may decline even one that needs no approval. */
    const review = async (made: Plan, isNew = true): Promise<NextStage> => {
      const facts = factsOf(made, reviewed);
      const next = after({ kind: 'planned', ...facts }, control.autoApprove || !isNew);
      if (next.stage === 'close' && next.ending === 'failed') throw new DiagnosticError(policyDiagnostics(made.policy));
      if (next.stage === 'close') return next;
      const question =
        next.stage === 'approval' ? { withdrawn: control.cancel, needsPerson: needsReview(facts) } : undefined;
      // Nobody shows these plans.
      if (!question && (!isNew || made.batch))
        for (const diagnostic of policyDiagnostics(made.policy)) this.runtime.emit({ type: 'diagnostic', diagnostic });
      if (!question && !isNew) return next;
      const approved = await host.review(made, question);
      if (question) reviewed.push(...(made.policy ?? []));
      return after({ kind: 'decided', verdict: approved ? 'approved' : 'discarded' });
    };

    const rounds: RoundSummary[] = [];
    let plan = await checked(start.kind === 'options' ? await this.makePlan(configuration, start.options) : start.plan);
    let next = await review(plan, start.kind === 'options');
    let following: PlanOptions | undefined;
    while (next.stage !== 'close') {
      if (next.stage === 'plan') {
        if (next.pauseSeconds && !(await this.pause(next.pauseSeconds))) break;
        plan = await checked(await this.makePlan(configuration, following!, plan));
        next = await review(plan);
      } else {
        const { summary, round } = await this.round(
          plan,
          configuration,
          start.kind === 'unfinished' && rounds.length === 0,
        );
        rounds.push(summary);
        following = nextRoundOptions(plan, round.plan);
        next = after({ kind: 'round-ended', succeeded: summary.succeeded, next: following });
      }
    }
    const status = next.stage === 'close' ? statusOf(next.ending) : 'cancelled';
    return { status, rounds, outputs: (await this.runtime.state.read()).outputs };
  }

  /** False when a cancel ends it. */
  private pause(seconds: number): Promise<boolean> {
    this.runtime.emit(pauseNotice(seconds));
    return setTimeout(seconds * 1000, true, { signal: this.options.control.cancel }).catch(() => false);
  }

  /** Refuses what doesn't fit the plan before anything is written. */
  private async round(
    plan: Plan,
    configuration: Configuration,
    resumes: boolean,
  ): Promise<{ summary: RoundSummary; round: Round }> {
    const { runtime } = this;
    const { variables, parallelism, cancel } = this.options.control;
    checkProviders(plan, runtime.providers);
    roundVariables(configuration.root.module, plan, variables);
    const before = await runtime.state.read();
    await this.files.restore(before);
    const id = crypto.randomUUID();
    const round = await (resumes ? resumeRound(runtime, id) : beginRound(runtime, plan, id));
    if (!plan.rollout) this.options.onRound?.(plan);
    const { log } = this.options;
    await log?.beginRound({ plan, configuration, round, before });
    const context = await openRound(runtime, round, variables, plan, configuration);
    let summary: RoundSummary | undefined;
    try {
      const run: Schedule['run'] = async (step, slot) => (await runStep(context, step.id, slot)) === 'done';
      const errors = await runSchedule({ steps: plan.steps, done: round.done, parallelism, cancel, run });
      if (errors.length > 0) throw new DiagnosticError(distinct(errors.flatMap(diagnosticsOf)));
      await this.files.keep(plan, round);
      summary = await endRound(context);
      return { summary, round };
    } finally {
      await log?.endRound(await runtime.state.read(), summary);
      await context.close();
    }
  }
}

/** A container's user may have no entry, and so no name. */
export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return '';
  }
}

const statusOf = (ending: Ending): ApplyResult['status'] => (ending === 'discarded' ? 'declined' : ending);
