import { deletions } from '../../model/advice.ts';
import { groupBy, unique, uniqueBy } from '../../model/collections.ts';
import { known } from '../../model/fact.ts';
import type { Effect } from '../../model/forecast.ts';
import { at, objects as objectsAt, text, texts } from '../../model/json.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { label } from '../../model/ref.ts';
import { VOLUMES } from '../../model/rescue.ts';
import { some } from '../../model/words.ts';
import { isCustom } from '../controllers/names.ts';
import { podOf, workloadsIn } from '../controllers/workloads.ts';
import { diskAmong, driverOf } from '../disks.ts';
import { usersOf } from '../holders.ts';
import { claimOf, isBound } from '../rescue/storage.ts';
import type { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';
import { awaitsReclaim } from './losses.ts';

const DRIVERS = 'csidrivers.storage.k8s.io';
const DAEMON_SETS = 'daemonsets.apps';

/** A node plugin has its socket in a folder of its own. */
function socketFolders(workload: KubeObject): string[] {
  return texts(podOf(workload), 'spec.volumes[].hostPath.path').flatMap(
    (path) => /\/plugins\/([^/]+)\/?$/.exec(path)?.[1] ?? [],
  );
}

/** The drivers that a node plugin's folder is named after, or that a flag of it names. */
function driversRunBy(workload: KubeObject): string[] {
  const folders = socketFolders(workload);
  const flags = folders.length > 0 ? texts(podOf(workload), 'spec.containers[].args[]') : [];
  return [...folders, ...flags.flatMap((flag) => /^--?(?:csi-?)?driver-?name=(.+)$/.exec(flag)?.[1] ?? [])];
}

/** As `csi-nfsplugin` does at `nfs.csi.k8s.io`. That is a reason to warn, and no proof that a driver stays. */
function hintsAt(folder: string, driver: string): boolean {
  return !folder.includes('.') && folder.includes(driver.replace(/^csi\./, '').split('.')[0] ?? driver);
}

/** The CSI drivers that go: by their CSIDriver, or with the last DaemonSet that runs them. */
function driversLost(view: View, toDelete: DeletedSet): string[] {
  const all = [...toDelete.values()];
  const named = all.flatMap(({ type, name }) => (type === DRIVERS ? name : []));
  const sets = all.some(({ type }) => type === DAEMON_SETS)
    ? workloadsIn(view).items.filter((one) => one.type === DAEMON_SETS && socketFolders(one).length > 0)
    : [];
  if (!sets.some(({ uid }) => toDelete.has(uid))) return named;
  const drivers = unique([
    ...view.list({ type: DRIVERS, metadataOnly: true }).items.map(({ name }) => name),
    ...view.list({ type: VOLUMES }).items.flatMap(({ body }) => driverOf(at(body, 'spec')) || []),
  ]);
  const staying = sets.filter(({ uid }) => !toDelete.has(uid)).flatMap(driversRunBy);
  const isLost = (name: string): boolean => !staying.includes(name);
  const going = sets.flatMap(driversRunBy).filter(isLost);
  const hinted = drivers.filter((driver) => isLost(driver) && going.some((folder) => hintsAt(folder, driver)));
  return unique([...named, ...going, ...hinted]);
}

/** Volumes whose claim goes or has gone, and whose driver would not be there to delete the disk. No finalizer shows that. */
function unreclaimed(view: View, toDelete: DeletedSet, drivers: readonly string[]): Effect[] {
  const due = (drivers.length > 0 ? view.list({ type: VOLUMES }).items : []).filter(awaitsReclaim).flatMap((volume) => {
    const driver = driverOf(at(volume.body, 'spec'));
    if (!drivers.includes(driver)) return [];
    const claim =
      toDelete.get(text(volume.body, 'spec.claimRef.uid') ?? '') ??
      [known(claimOf(view, volume)) ?? []].flat().find(isDeleting);
    return claim || !isBound(volume) ? { volume, driver, claim } : [];
  });
  return [...groupBy(due, ({ driver }) => driver)].map(([driver, group]): Effect => {
    const volumes = group.map(({ volume }) => volume);
    const names = some(volumes.map(label));
    const claims = group.flatMap(({ claim }) => claim ?? []);
    return {
      kind: 'breakage',
      code: 'driver-lost',
      summary: `CSI driver ${driver} would go before it has deleted the disks of ${names}`,
      objects: group.map(({ claim, volume }) => claim ?? volume),
      advice: [{ purpose: 'Delete the claims first, and wait for the volumes to go' }],
      deleteFirst:
        claims.length > 0
          ? {
              reason: `while ${driver} is still running`,
              ways: deletions('and destroy their data', [...claims, ...volumes]),
            }
          : undefined,
      abandon: driver,
      risk: `the disks of ${names} leak`,
    };
  });
}

/** A pod can name a driver itself, with no claim, as for a secrets store. */
function inlineVolumes(view: View, toDelete: DeletedSet, drivers: readonly string[]): Effect[] {
  return unique(drivers).flatMap((driver): Effect[] => {
    const objects = view
      .list({ type: 'pods' })
      .items.filter(
        ({ uid, body }) => !toDelete.has(uid) && objectsAt(body, 'spec.volumes[]').map(driverOf).includes(driver),
      )
      .filter(({ body }) => !['Succeeded', 'Failed'].includes(text(body, 'status.phase') ?? ''));
    if (objects.length === 0) return [];
    return [
      {
        kind: 'breakage',
        code: 'driver-lost',
        summary: `these pods have an inline volume, and would lose its CSI driver, ${driver}`,
        objects,
        advice: [{ purpose: 'Take the volume out of their workloads, while the driver runs' }],
        abandon: driver,
        risk: `their volumes of ${driver} can no longer be mounted or unmounted`,
      },
    ];
  });
}

/** Claims that stay, whose volume loses its CSI driver, or the driver's own object that its volumeHandle names. */
export function lostStorage(view: View, toDelete: DeletedSet): Effect[] {
  const drivers = driversLost(view, toDelete);
  const custom = [...toDelete.values()].filter(({ type }) => isCustom(type));
  if (drivers.length + custom.length === 0) return [];
  const diskOf = diskAmong(custom);
  // Few custom resources are disks, and few of their users may list volumes.
  const volumes = (drivers.length > 0 ? view : view.aside).list({ type: VOLUMES }).items.filter(isBound);
  const lost = volumes.flatMap((volume) => {
    const driver = driverOf(at(volume.body, 'spec'));
    const disk = diskOf(volume);
    if (!disk && !drivers.includes(driver)) return [];
    const fact = claimOf(view, volume);
    const claim = known(fact);
    if (fact.state === 'absent' || toDelete.has((claim ?? volume).uid)) return [];
    const users = claim ? usersOf(view, claim).items.filter(({ uid }) => !toDelete.has(uid)) : [];
    if (claim && isDeleting(claim) && users.length === 0) return [];
    return { volume, driver, disk, objects: [claim ?? volume, ...users] };
  });
  const inUse = [...groupBy(lost, ({ driver, disk }) => `${driver} ${Boolean(disk)}`).values()].map((group): Effect => {
    const [{ driver, disk }] = group;
    const names = some(group.map(({ volume }) => label(volume)));
    const disks = some(group.flatMap((one) => (one.disk ? label(one.disk) : [])));
    return {
      kind: 'breakage',
      code: disk ? 'disk-lost' : 'driver-lost',
      summary: `${names} is still in use, and would lose its ${disk ? `disk, ${disks}` : `CSI driver, ${driver}`}`,
      objects: uniqueBy(
        group.flatMap(({ objects }) => objects),
        ({ uid }) => uid,
      ),
      advice: [{ purpose: `Move the data off ${names}, then delete the pods and claims while the driver runs` }],
      abandon: driver,
      risk: disk ? `the data of ${names} is lost while in use` : `${names} can no longer be mounted or deleted`,
    };
  });
  return [...inUse, ...inlineVolumes(view, toDelete, drivers), ...unreclaimed(view, toDelete, drivers)];
}
