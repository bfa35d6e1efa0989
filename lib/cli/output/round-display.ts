import { eventLine, outputPrefix, outputText } from '../../render/text/event.ts';
import { progressLines, stillLine } from '../../render/text/progress.ts';
import { RoundProgress } from '../../render/round-progress.ts';
import { prefixed } from '../../render/words.ts';
import type { RunEvent, StepName } from '../../run/events.ts';
import { countLines } from '../../run/output-lines.ts';
import type { Terminal } from './terminal.ts';

/** Shows the events of one round, from its start until it is closed. */
export interface RoundDisplay {
  event(event: RunEvent): void;
  close(): void;
}

export const REDRAW_MILLISECONDS = 120;
const MOST_HELD = { lines: 200, characters: 256 * 1024 };

/** For logs: the lines of steps that start or end together share a write. There is a periodic line for each long step. */
export function plainDisplay(terminal: Terminal, steps: number): RoundDisplay {
  const progress = new RoundProgress(steps, Date.now());
  const ready: string[] = [];
  const printReady = (): void => {
    if (ready.length > 0) terminal.print(ready.splice(0).join('\n'));
  };
  const timer = setInterval(() => {
    for (const running of progress.dueForReminder(Date.now())) terminal.print(stillLine(running, Date.now()));
  }, 250).unref();
  return {
    event(event) {
      progress.note(event, Date.now());
      if (event.type === 'output') {
        printReady();
        return terminal.printAfter(outputPrefix(event.step), outputText(event.line));
      }
      const line = eventLine(event);
      if (line !== undefined && ready.push(line) === 1) process.nextTick(printReady);
    },
    close() {
      clearInterval(timer);
      printReady();
    },
  };
}

/**
 * For terminals: the steps in flight are drawn below those that have ended. A provisioner's whole output is printed
 * when it ends, so that the lines of those that run side by side don't mix.
 */
export function liveDisplay(terminal: Terminal, steps: number): RoundDisplay {
  const progress = new RoundProgress(steps, Date.now());
  const held = new Map<number, { readonly prefix: string; readonly text: string; readonly lines: number }>();
  let ready: string[] = [];
  const release = (id: number): void => {
    const output = held.get(id);
    if (output) ready.push(prefixed(output.prefix, output.text));
    held.delete(id);
  };
  const printReady = (): void => {
    if (ready.length > 0) terminal.print(ready.join('\n'));
    ready = [];
  };
  const draw = (footer: readonly string[]): void => {
    printReady();
    terminal.showFooter(footer);
  };
  const hold = (step: StepName, more: string): void => {
    const before = held.get(step.id);
    const [prefix, text] = [outputPrefix(step), before ? `${before.text}\n${more}` : more];
    const lines = (before?.lines ?? 0) + countLines(more);
    if (lines < MOST_HELD.lines && text.length < MOST_HELD.characters)
      return void held.set(step.id, { prefix, text, lines });
    held.delete(step.id);
    printReady();
    terminal.printAfter(prefix, text);
  };
  const timer = setInterval(
    () => draw(progressLines(progress, Date.now(), terminal.size)),
    REDRAW_MILLISECONDS,
  ).unref();
  return {
    event(event) {
      progress.note(event, Date.now());
      if (event.type === 'output') return hold(event.step, outputText(event.line));
      const line = eventLine(event);
      if (line === undefined || event.type === 'step-start') return;
      if (event.type === 'step-end') release(event.step.id);
      ready.push(line);
    },
    close() {
      clearInterval(timer);
      for (const id of held.keys()) release(id);
      draw([]);
    },
  };
}
