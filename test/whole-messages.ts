import { config } from "chai";

// A lab test takes minutes to run again, so a failure shows all of the console's text.
config.truncateThreshold = 0;
