#!/usr/bin/env node
import { runCommandLine } from "../lib/node/command-line.js";

process.exit(await runCommandLine(process.argv.slice(2)));
