import { serveThreads } from "../engine/threads.js";
import { parent } from "./workers.js";

serveThreads(parent());
