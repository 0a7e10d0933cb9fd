/** A refusal with its HTTP status. Any other error is answered with a 500, as Proxmox answers a Perl `die`. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: Record<string, string>,
  ) {
    super(message);
  }
}

export function badParameters(errors: Record<string, string>): ApiError {
  return new ApiError(400, "Parameter verification failed.", errors);
}

export function forbidden(path: string, privilege: string): ApiError {
  return new ApiError(403, `Permission check failed (${path}, ${privilege})`);
}

export function fail(message: string): never {
  throw new Error(message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
