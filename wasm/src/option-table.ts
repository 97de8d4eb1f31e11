// Written by `node wasm/write-option-table.ts` from src/service/option_table.cpp. Do not edit it.
import type { OptionTable } from "./option-types.js";
import type { Source } from "./platform.js";

/** For `backend: "nnapi"`: Android's Neural Networks API, and XNNPACK for the rest. */
export interface NnapiOptions {
  /** What the device has: 3 in Android 10 (default), 4 in Android 11, and 5 to 8 from Android 12. */
  featureLevel?: number;
  /** The driver's aim (default: sustained-speed). */
  preference?: "low-power" | "fast-single-answer" | "sustained-speed";
  /** Let NNAPI compute float32 as float16. */
  relaxFp16?: boolean;
  /** How NNAPI is handed this input or output, or all the others. */
  layouts?: "nhwc" | "nchw" | Readonly<Record<string, "nhwc" | "nchw">>;
  /** Refuse the model unless the output has this shape; 0 is any size. */
  outputShapes?: readonly number[] | Readonly<Record<string, readonly number[]>>;
}

/** For `backend: "cuda"`: generated kernels, cuBLAS and cuDNN, and XNNPACK for the rest. */
export interface CudaOptions {
  /** What products and convolutions round their operands to (default: fp32). */
  precision?: "fp32" | "tf32" | "fp16";
}

interface Requests {
  convert: {
    /** Make the weights narrow (int8 needs calibration). One of "none", "int8", "int8-dynamic", "int4", "fp16". */
    quantize?: string;
    /** Keep the layers under this module path in float32. */
    quantizeExclude?: readonly string[];
    /** What runs the operators (default: xnnpack). One of "xnnpack", "portable", "nnapi", "cuda". */
    backend?: string;
    /** Refuse a model that the stock ExecuTorch runtime could not run. */
    requireStock?: boolean;
    /** The most tokens that a language model's conversation can hold (default: 2048). */
    maxContext?: number;
    /** The maximum of a dynamic dim, named as INPUT:DIM, or of all that have none. */
    maxDim?: number | Readonly<Record<string, number>>;
    /** The minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1. */
    minDim?: number | Readonly<Record<string, number>>;
    nnapi?: NnapiOptions;
    cuda?: CudaOptions;
  };
  inspect: {
    /** What runs the operators (default: xnnpack). One of "xnnpack", "portable", "nnapi", "cuda". */
    backend?: string;
    /** Refuse a model that the stock ExecuTorch runtime could not run. */
    requireStock?: boolean;
    /** The most tokens that a language model's conversation can hold (default: 2048). */
    maxContext?: number;
    /** The maximum of a dynamic dim, named as INPUT:DIM, or of all that have none. */
    maxDim?: number | Readonly<Record<string, number>>;
    /** The minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1. */
    minDim?: number | Readonly<Record<string, number>>;
    nnapi?: NnapiOptions;
    cuda?: CudaOptions;
  };
  verify: {
    /** The method to run (default: forward on given inputs, and all on their examples). */
    method?: string;
    /** The largest error, as a share of an output's range (default: 1e-4 for float32). */
    tolerance?: number;
    /** The signal to noise that a quantized program must reach instead (default: 15 to 40 dB, by its mode). */
    minSnr?: number;
    /** How much of an integer output must be equal (default: 1, less if quantized). */
    minAgreement?: number;
    /** The maximum of a dynamic dim, named as INPUT:DIM, or of all that have none. */
    maxDim?: number | Readonly<Record<string, number>>;
    /** The minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1. */
    minDim?: number | Readonly<Record<string, number>>;
    /** How many threads to use (default: one for each core, up to 4). */
    threads?: number;
    /** The .ptd files of weights that are not in the program. */
    data?: readonly Source[];
    /** Refuse a program that needs more memory than this, in bytes. */
    maxMemory?: number;
  };
  load: {
    /** How many threads to use (default: one for each core, up to 4). */
    threads?: number;
    /** The .ptd files of weights that are not in the program. */
    data?: readonly Source[];
    /** Refuse a program that needs more memory than this, in bytes. */
    maxMemory?: number;
  };
  run: {
    /** The method to run (default: forward, or the only one). */
    method?: string;
  };
  bench: {
    /** How many calls to time (default: at least 3, and at least a second). */
    runs?: number;
    /** The method to run (default: forward, or the only one). */
    method?: string;
  };
  generate: {
    /** The most tokens to generate (default: until a stop token, or until the context is full). */
    maxTokens?: number;
    /** Draw tokens at random, more evenly the higher this is (default: 0, always the likeliest). */
    temperature?: number;
    /** Draw only from the K likeliest tokens. */
    topK?: number;
    /** Draw only from the likeliest tokens that together have this probability. */
    topP?: number;
    /** The seed for drawing (default: 0). */
    seed?: number;
    /** Also stop after this token. */
    stopIds?: readonly number[];
    /** Go on past the model's own stop tokens. */
    ignoreStop?: boolean;
  };
}

/** The options that the table has for a request. */
export type OptionsOf<Request extends keyof Requests> = Requests[Request];

/** Every option and backend, from which a page can make its controls. */
export const OPTION_TABLE: OptionTable<keyof Requests> = {
  requests: {
    convert: [
      {"flag":"--quantize","name":"quantize","kind":"text","arity":"one","placeholder":"MODE","suggestions":["none","int8","int8-dynamic","int4","fp16"],"help":"make the weights narrow (int8 needs --calibration)"},
      {"flag":"--quantize-exclude","name":"quantizeExclude","kind":"text","arity":"list","placeholder":"MODULE","help":"keep the layers under this module path in float32"},
      {"flag":"--backend","name":"backend","kind":"text","arity":"one","placeholder":"NAME","suggestions":["xnnpack","portable","nnapi","cuda"],"help":"what runs the operators (default: xnnpack)"},
      {"flag":"--require-stock","name":"requireStock","kind":"flag","arity":"one","help":"refuse a model that the stock ExecuTorch runtime could not run"},
      {"flag":"--max-context","name":"maxContext","kind":"integer","arity":"one","placeholder":"N","min":2,"max":1048576,"help":"the most tokens that a language model's conversation can hold (default: 2048)"},
      {"flag":"--max-dim","name":"maxDim","kind":"integer","arity":"by-name","placeholder":"N","min":1,"help":"the maximum of a dynamic dim, named as INPUT:DIM, or of all that have none"},
      {"flag":"--min-dim","name":"minDim","kind":"integer","arity":"by-name","placeholder":"N","min":0,"help":"the minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1"},
      {"flag":"--nnapi-feature-level","backend":"nnapi","name":"featureLevel","kind":"integer","arity":"one","placeholder":"N","min":1,"max":8,"help":"what the device has: 3 in Android 10 (default), 4 in Android 11, and 5 to 8 from Android 12"},
      {"flag":"--nnapi-preference","backend":"nnapi","name":"preference","kind":"text","arity":"one","placeholder":"NAME","choices":["low-power","fast-single-answer","sustained-speed"],"help":"the driver's aim (default: sustained-speed)"},
      {"flag":"--nnapi-relax-fp16","backend":"nnapi","name":"relaxFp16","kind":"flag","arity":"one","help":"let NNAPI compute float32 as float16"},
      {"flag":"--nnapi-layout","backend":"nnapi","name":"layouts","kind":"text","arity":"by-name","placeholder":"ORDER","choices":["nhwc","nchw"],"help":"how NNAPI is handed this input or output, or all the others"},
      {"flag":"--nnapi-output-shape","backend":"nnapi","name":"outputShapes","kind":"sizes","arity":"by-name","placeholder":"SIZES","help":"refuse the model unless the output has this shape; 0 is any size"},
      {"flag":"--cuda-precision","backend":"cuda","name":"precision","kind":"text","arity":"one","placeholder":"NAME","choices":["fp32","tf32","fp16"],"help":"what products and convolutions round their operands to (default: fp32)"},
    ],
    inspect: [
      {"flag":"--backend","name":"backend","kind":"text","arity":"one","placeholder":"NAME","suggestions":["xnnpack","portable","nnapi","cuda"],"help":"what runs the operators (default: xnnpack)"},
      {"flag":"--require-stock","name":"requireStock","kind":"flag","arity":"one","help":"refuse a model that the stock ExecuTorch runtime could not run"},
      {"flag":"--max-context","name":"maxContext","kind":"integer","arity":"one","placeholder":"N","min":2,"max":1048576,"help":"the most tokens that a language model's conversation can hold (default: 2048)"},
      {"flag":"--max-dim","name":"maxDim","kind":"integer","arity":"by-name","placeholder":"N","min":1,"help":"the maximum of a dynamic dim, named as INPUT:DIM, or of all that have none"},
      {"flag":"--min-dim","name":"minDim","kind":"integer","arity":"by-name","placeholder":"N","min":0,"help":"the minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1"},
      {"flag":"--nnapi-feature-level","backend":"nnapi","name":"featureLevel","kind":"integer","arity":"one","placeholder":"N","min":1,"max":8,"help":"what the device has: 3 in Android 10 (default), 4 in Android 11, and 5 to 8 from Android 12"},
      {"flag":"--nnapi-preference","backend":"nnapi","name":"preference","kind":"text","arity":"one","placeholder":"NAME","choices":["low-power","fast-single-answer","sustained-speed"],"help":"the driver's aim (default: sustained-speed)"},
      {"flag":"--nnapi-relax-fp16","backend":"nnapi","name":"relaxFp16","kind":"flag","arity":"one","help":"let NNAPI compute float32 as float16"},
      {"flag":"--nnapi-layout","backend":"nnapi","name":"layouts","kind":"text","arity":"by-name","placeholder":"ORDER","choices":["nhwc","nchw"],"help":"how NNAPI is handed this input or output, or all the others"},
      {"flag":"--nnapi-output-shape","backend":"nnapi","name":"outputShapes","kind":"sizes","arity":"by-name","placeholder":"SIZES","help":"refuse the model unless the output has this shape; 0 is any size"},
      {"flag":"--cuda-precision","backend":"cuda","name":"precision","kind":"text","arity":"one","placeholder":"NAME","choices":["fp32","tf32","fp16"],"help":"what products and convolutions round their operands to (default: fp32)"},
    ],
    verify: [
      {"flag":"--method","name":"method","kind":"text","arity":"one","placeholder":"NAME","help":"the method to run (default: forward on given inputs, and all on their examples)"},
      {"flag":"--tolerance","name":"tolerance","kind":"number","arity":"one","placeholder":"SHARE","min":0,"help":"the largest error, as a share of an output's range (default: 1e-4 for float32)"},
      {"flag":"--min-snr","name":"minSnr","kind":"number","arity":"one","placeholder":"DB","min":0,"help":"the signal to noise that a quantized program must reach instead (default: 15 to 40 dB, by its mode)"},
      {"flag":"--min-agreement","name":"minAgreement","kind":"number","arity":"one","placeholder":"SHARE","min":0,"max":1,"help":"how much of an integer output must be equal (default: 1, less if quantized)"},
      {"flag":"--max-dim","name":"maxDim","kind":"integer","arity":"by-name","placeholder":"N","min":1,"help":"the maximum of a dynamic dim, named as INPUT:DIM, or of all that have none"},
      {"flag":"--min-dim","name":"minDim","kind":"integer","arity":"by-name","placeholder":"N","min":0,"help":"the minimum of a dynamic dim, named as INPUT:DIM, or of all; the model must not branch on 0 or 1"},
      {"flag":"--threads","name":"threads","kind":"integer","arity":"one","placeholder":"N","min":1,"max":256,"help":"how many threads to use (default: one for each core, up to 4)"},
      {"flag":"--data","name":"data","kind":"file","arity":"list","placeholder":"FILE","help":"the .ptd files of weights that are not in the program"},
      {"flag":"--max-memory","name":"maxMemory","kind":"integer","arity":"one","placeholder":"MB","min":1,"commandLineUnit":1000000,"help":"refuse a program that needs more memory than this"},
    ],
    load: [
      {"flag":"--threads","name":"threads","kind":"integer","arity":"one","placeholder":"N","min":1,"max":256,"help":"how many threads to use (default: one for each core, up to 4)"},
      {"flag":"--data","name":"data","kind":"file","arity":"list","placeholder":"FILE","help":"the .ptd files of weights that are not in the program"},
      {"flag":"--max-memory","name":"maxMemory","kind":"integer","arity":"one","placeholder":"MB","min":1,"commandLineUnit":1000000,"help":"refuse a program that needs more memory than this"},
    ],
    run: [
      {"flag":"--method","name":"method","kind":"text","arity":"one","placeholder":"NAME","help":"the method to run (default: forward, or the only one)"},
    ],
    bench: [
      {"flag":"--runs","name":"runs","kind":"integer","arity":"one","placeholder":"N","min":1,"max":10000000,"help":"how many calls to time (default: at least 3, and at least a second)"},
      {"flag":"--method","name":"method","kind":"text","arity":"one","placeholder":"NAME","help":"the method to run (default: forward, or the only one)"},
    ],
    generate: [
      {"flag":"--max-tokens","name":"maxTokens","kind":"integer","arity":"one","placeholder":"N","min":0,"help":"the most tokens to generate (default: until a stop token, or until the context is full)"},
      {"flag":"--temperature","name":"temperature","kind":"number","arity":"one","placeholder":"T","min":0,"help":"draw tokens at random, more evenly the higher this is (default: 0, always the likeliest)"},
      {"flag":"--top-k","name":"topK","kind":"integer","arity":"one","placeholder":"K","min":0,"help":"draw only from the K likeliest tokens"},
      {"flag":"--top-p","name":"topP","kind":"number","arity":"one","placeholder":"P","min":0,"max":1,"help":"draw only from the likeliest tokens that together have this probability"},
      {"flag":"--seed","name":"seed","kind":"integer","arity":"one","placeholder":"N","min":0,"help":"the seed for drawing (default: 0)"},
      {"flag":"--stop-id","name":"stopIds","kind":"integer","arity":"list","placeholder":"ID","min":0,"help":"also stop after this token"},
      {"flag":"--ignore-stop","name":"ignoreStop","kind":"flag","arity":"one","help":"go on past the model's own stop tokens"},
    ],
  },
  backends: [
    {"name":"xnnpack","summary":"fast kernels for any CPU","delegates":["XnnpackBackend"]},
    {"name":"portable","summary":"no delegate: every operator runs on its portable kernel","delegates":[]},
    {"name":"nnapi","summary":"Android's Neural Networks API, and XNNPACK for the rest","delegates":["NnapiBackend","XnnpackBackend"],"device":"Android"},
    {"name":"cuda","summary":"generated kernels, cuBLAS and cuDNN, and XNNPACK for the rest","delegates":["ptec.Cuda","XnnpackBackend"],"device":"an NVIDIA GPU"},
  ],
};
