// How far the open document is.

import { showEffort } from "./panels.js";

export const showProgress = (job) => showEffort(job.segments);
