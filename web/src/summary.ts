import { type Conversion, OPTION_TABLE, type Port, type ProgramDescription, type Verification } from "ptec";
import { type Child, code, facts, html } from "./dom.js";
import { bytesText, counted, typeText } from "./text.js";

/** Where the program must run, if a browser will not do. */
export function neededDevice({ notInStockRuntime }: ProgramDescription): string | undefined {
  const backend = OPTION_TABLE.backends.find(({ delegates }) => delegates.some((id) => notInStockRuntime.includes(id)));
  return backend?.device;
}

function runtimeText(program: ProgramDescription): string {
  const { runtime, notInStockRuntime, notInThisRuntime } = program;
  const device = neededDevice(program);
  if (device) return `ptec's, on ${device}; it cannot be run or checked here`;
  if (runtime === "any") return `Stock ExecuTorch ${program.oldestExecutorch} or later, or ptec's`;
  if (runtime === "ptec") return `ptec's only, because it needs ${notInStockRuntime.join(", ")}`;
  return `One that has ${notInThisRuntime.join(", ")}; it cannot run here`;
}

function leftOutView({ leftOut }: Conversion): Child {
  if (leftOut.length === 0) return undefined;
  const items = leftOut.map(({ count, op, reason }) => html("li", {}, `${count} × `, code(op), `: ${reason}`));
  return html("details", {}, html("summary", {}, "Why some operators were not delegated"), html("ul", {}, ...items));
}

export function summaryView(program: ProgramDescription, conversion?: Conversion): Child[] {
  const generation = conversion?.generation;
  // A language model's other methods only tell its limits.
  const methods = generation ? program.methods.slice(0, 1) : program.methods;
  const ports = (of: (method: (typeof methods)[number]) => Port[]) =>
    methods.flatMap((method) =>
      of(method).map((port) => code(`${methods.length > 1 ? `${method.name}: ` : ""}${port.name}: ${typeText(port)}`)),
    );
  const total = (conversion?.delegated ?? 0) + (conversion?.leftOut ?? []).reduce((sum, { count }) => sum + count, 0);
  return [
    facts(
      {
        Size: [bytesText(program.bytes)],
        "Planned memory": [bytesText(Math.max(0, ...methods.map((method) => method.arenaBytes + method.stateBytes)))],
        Delegated: [total > 0 && `${conversion?.delegated} of ${total}`],
      },
      "figures",
    ),
    facts({
      Inputs: ports((method) => method.inputs),
      Outputs: ports((method) => method.outputs),
      Runs: [`${counted(program.delegateCalls, "delegate call")} and ${counted(program.kernelCalls, "kernel call")}`],
      Generates: [
        generation &&
          `Up to ${generation.maxContext} tokens, ${generation.hasTokenizer ? "with its tokenizer" : "as ids only"}`,
      ],
      Accuracy: conversion?.quantizationLoss.map(({ summary }) => summary) ?? [],
      Runtime: [runtimeText(program)],
    }),
    conversion && leftOutView(conversion),
  ];
}

function measureText({ quantized, outputs, written }: Verification): string {
  const results = [...outputs, ...written];
  const problem = results.find((result) => result.problem)?.problem;
  if (problem) return problem;
  const error = Math.max(0, ...results.map((result) => result.relativeError));
  if (error === 0) return "exactly";
  const snr = Math.min(...results.map((result) => result.snrDb));
  return quantized ? `signal to noise ${snr.toFixed(1)} dB` : `largest error ${error.toExponential(1)} of its range`;
}

export function verificationView(verification: Verification): HTMLElement {
  const { passed, verdict, quantized, calls, blindSpots, notes, firstDivergence } = verification;
  if (verdict === "inconclusive") {
    return html(
      "p",
      { class: "notice verdict", role: "status" },
      html("strong", {}, "Not checked"),
      `: ${blindSpots.join(", and ")}. Run it on typical inputs.`,
    );
  }
  const next = quantized
    ? " Try another quantization, or calibrate on more typical inputs."
    : " Try the portable backend, and please report the model.";
  return html(
    "p",
    { class: `notice verdict ${passed ? "good" : "bad"}`, role: "status" },
    html("strong", {}, passed ? "Matches the original graph" : "Does not match the original graph"),
    ` (${measureText(verification)}), on ${calls.join(", then ")}.`,
    firstDivergence && ` It first differs at ${firstDivergence.location}.`,
    passed ? notes.map((note) => ` Note: ${note}.`).join("") : next,
  );
}
