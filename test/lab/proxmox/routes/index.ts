import type { Route } from "../api/router";
import { cloneRoutes } from "./clone";
import { clusterRoutes } from "./cluster";
import { diskRoutes } from "./disks";
import { downloadRoutes } from "./downloads";
import { nodeRoutes } from "./nodes";
import { permissionRoutes } from "./permissions";
import { poolRoutes } from "./pools";
import { powerRoutes } from "./power";
import { storageRoutes } from "./storage";
import { userRoutes } from "./users";
import { vmRoutes } from "./vms";

export const routes: Route[] = [
  ...nodeRoutes,
  ...clusterRoutes,
  ...storageRoutes,
  ...downloadRoutes,
  ...vmRoutes,
  ...diskRoutes,
  ...cloneRoutes,
  ...powerRoutes,
  ...poolRoutes,
  ...userRoutes,
  ...permissionRoutes,
];
