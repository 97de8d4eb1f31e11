export interface SourceLocation {
  /** The node's name in the exported graph. */
  node: string;
  op: string;
  /** Such as "features.0". Like `file`, it may be empty. */
  module: string;
  file: string;
  line: number;
}

/** "aten::conv2d in features.0 (model.py:12)" */
export function locationText({ op, node, module, file, line }: SourceLocation): string {
  return `${op || node}${module && ` in ${module}`}${file && ` (${file}:${line})`}`;
}
