import { afterAll, beforeAll, describe } from 'vitest';
import { type Moto, startMoto } from './aws/moto.ts';
import { type ControlPlaneOptions, startControlPlane } from './control-plane.ts';
import { Kit } from './kit.ts';
import { cleanUp } from './processes.ts';
import { findPrograms, type Programs } from './programs.ts';

export interface Lab {
  kit: Kit;
  api: Kit['api'];
  moto: Moto;
}

interface LabOptions extends ControlPlaneOptions {
  version?: string;
  moto?: boolean;
  cluster?: false;
}

/** The suite is bound by CPU, and these servers are small and short-lived. */
const LAZY_COLLECTION = { GOGC: '500' };

/** A suite with a control plane of its own. `lab` is filled in before the first test. */
export function describeLive(title: string, options: LabOptions, define: (lab: Lab) => void) {
  const programs = findPrograms(options.version) as Programs;
  describe.skipIf(!programs)(title, () => {
    const lab = {} as Lab;
    beforeAll(async () => {
      const [cluster, moto] = await Promise.all([
        options.cluster === false ? undefined : startControlPlane(programs, { env: LAZY_COLLECTION, ...options }),
        options.moto ? startMoto(programs) : undefined,
      ]);
      Object.assign(lab, { moto }, cluster && { kit: new Kit(cluster), api: cluster.api });
      return () => Promise.all([cluster?.stop(), moto?.stop()]);
    });
    define(lab);
  });
}

afterAll(cleanUp);
